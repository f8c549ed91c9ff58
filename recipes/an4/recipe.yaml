corpus:
  reader: an4
  respell: {OH: O}  # they sound alike and are equally likely, so only a tie could tell them apart
decode:
  compare: [mono, tri1, tri2]
search:
  words:  # a small vocabulary affords wider beams, and its lattices need them to hold alternatives
    beam: 18
    lattice_beam: 12
