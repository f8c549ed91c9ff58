# For each split, the least number of user turns, and the voices that share them.
# `voice` is espeak-ng's language+variant, `pitch` its 0 to 99 scale and `rate` words a minute.
# The dev and test voices are chosen to lie near training voices, since the recogniser hears no others.
train:
  turns: 720
  speakers:
    - {name: m01, voice: en-us+m1, pitch: 42, rate: 178}
    - {name: f01, voice: en-us+steph2, pitch: 42, rate: 182}
    - {name: m02, voice: en-us+m4, pitch: 58, rate: 192}
    - {name: f02, voice: en-us+Andrea, pitch: 40, rate: 195}
    - {name: m03, voice: en-us+m6, pitch: 62, rate: 172}
    - {name: f03, voice: en-us+belinda, pitch: 50, rate: 175}
    - {name: m04, voice: en-us+m7, pitch: 38, rate: 198}
    - {name: f04, voice: en-us+aunty, pitch: 45, rate: 188}
dev:
  turns: 150
  speakers:
    - {name: m05, voice: en-us+m8, pitch: 56, rate: 186}
    - {name: f05, voice: en-us+linda, pitch: 42, rate: 180}
test:
  turns: 200
  speakers:
    - {name: m06, voice: en-us+m3, pitch: 48, rate: 181}
    - {name: f06, voice: en-us+f1, pitch: 56, rate: 187}
