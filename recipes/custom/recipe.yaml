corpus:
  reader: custom
