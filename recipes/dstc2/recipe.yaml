corpus:
  reader: dstc2
acts:
  network:
    networks: 4
