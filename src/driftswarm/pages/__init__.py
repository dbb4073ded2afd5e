"""What the reports of runs and of studies share: tables, figures and their page of HTML."""
