"""Runs the fits in parallel, records failures and keeps checkpoints. The only user of workers."""
