"""What every network of identity has: an example is a group of individuals of one species."""

default_scope = "mmengine"
records = "identity_records"
bfloat16 = ["backbone"]
train_dataloader = dict(batch_size=1, collate_fn=dict(type="default_collate"))
