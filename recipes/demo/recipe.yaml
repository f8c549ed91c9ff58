corpus:
  reader: demo
  dir: corpus
  synthetic: true
search:
  words:  # a small vocabulary affords wider beams, and its lattices need them to hold alternatives
    beam: 18
    lattice_beam: 12
dialogue:
  domain: domain.yaml
  speak: 300
  training_dialogues: 8000
