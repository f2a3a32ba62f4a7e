"""Any species, from the spacings of the circuli alone."""

members = 4
width = 32
steps = 800
batch = 48
learning_rate = 0.006
detected_share = 0.2
covariates = False
