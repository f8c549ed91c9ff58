corpus:
  reader: demo
  dir: corpus
  synthetic: true
