corpus:
  reader: dstc2
