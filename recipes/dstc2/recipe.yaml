corpus:
  reader: dstc2
acts:
  network:
    networks: 4
dialogue:
  domain: domain.yaml
  least_ways: 4
