"""The shipped model. Plain Python with no bases, so that it is read without mmengine."""

members = 4
width = 32
steps = 3500
batch = 32
learning_rate = 0.01
detected_share = 0.6
covariates = False
# Sea ages from 0 to 4. Those of 0, 3 and 4 are spliced together from real years of growth.
age_shares = (0.05, 0.52, 0.31, 0.08, 0.04)
