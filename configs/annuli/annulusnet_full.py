"""For many thousands of fish, or many ages: more networks, each trained for longer."""

members = 5
width = 32
steps = 4000
batch = 48
learning_rate = 0.006
detected_share = 0.2
covariates = True
