"""A held-out test for a drop in density between neighbouring clusters. See docs/separation.md.

lattice    blurs discrete columns, whose steps are not gaps
pairs      carries a training half's clusters to the reference, and finds the neighbours
straight   looks for a gap along a line
curved     looks for a gap by distance to the two clusters' rows
valley     the count test that both views end in, on a `profile` of rows
windows    chooses where that test counts
bridge     confines it to where the two clusters touch
evidence   combines the trials into a figure for each cluster
"""
