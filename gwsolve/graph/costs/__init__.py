"""What it costs to move a unit of mass from one sample to another."""
