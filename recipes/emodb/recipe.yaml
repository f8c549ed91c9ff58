corpus:
  reader: emodb
emotion:
  leave_speakers_out: true
