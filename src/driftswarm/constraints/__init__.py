"""`constraints=`: cheap rules that a point must meet before the objective sees it."""
