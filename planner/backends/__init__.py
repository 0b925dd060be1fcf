"""Each turns a plan into the form that another system runs."""
