"""The local controllers that engineers run on live systems, as rivals for the online tracker."""
