"""Ages from whole photographs: the views that show growth zones, and the regression on them."""
