# A synthetic upper abdomen in CT, with the label values of BTCV. The keys are explained on the
# dataclasses in atlasfuse/phantom/anatomy.py. Lengths are in mm and in (z, y, x) order: towards
# the head, the back and the patient's left.
scanner:
  voxel: [5, 3, 3]
  field: [[-135, -135, -180], [140, 135, 180]]
  field_jitter: [25, 8, 8]
  origin_jitter: 200
  background: -1000
  noise: [8, 20]
variation:
  size: 0.06
  warp: 6
  wavelength: 260
structures:
  - name: fat
    intensity: -100
    ellipsoids: [{centre: [0, 0, 0], radii: [900, 112, 158], power: 2.4}]
    size: 0.03
  - name: muscle
    intensity: 50
    inside: fat
    texture: 6
    ellipsoids: [{centre: [0, 2, 0], radii: [900, 99, 143], power: 2.4}]
  - name: cavity
    intensity: -85
    inside: muscle
    texture: 14
    ellipsoids: [{centre: [0, -2, 0], radii: [900, 86, 132], power: 2.4}]
  - name: back_muscles
    intensity: 52
    inside: muscle
    shift: 2
    size: 0.08
    ellipsoids:
      - {centre: [0, 82, -30], radii: [900, 22, 30]}
      - {centre: [0, 82, 30], radii: [900, 22, 30]}
      - {centre: [-130, 42, -34], radii: [110, 17, 15]}
      - {centre: [-130, 42, 34], radii: [110, 17, 15]}
  - name: lungs
    intensity: -830
    inside: cavity
    texture: 35
    shift: 3
    size: 0.03
    ellipsoids:
      - {centre: [135, 8, -72], radii: [90, 82, 60], power: 2.5}
      - {centre: [130, 12, 76], radii: [90, 78, 56], power: 2.5}
  - name: heart
    intensity: 90
    enhancement: 60
    inside: cavity
    shift: 4
    size: 0.06
    ellipsoids: [{centre: [115, -32, 18], radii: [45, 42, 52]}]
  - name: bowel
    intensity: 40
    enhancement: 50
    inside: cavity
    texture: 20
    shift: 9
    size: 0.12
    bumps: 0.25
    tubes:
      - radius: 16
        points: [[-150, -10, -90], [-62, -38, -80], [-70, -62, 0], [-28, -42, 82], [-150, -5, 102]]
      - radius: 12
        points: [[-30, -8, -26], [-72, -8, -18], [-66, -12, 42], [-105, -40, 55], [-125, -42, -40]]
  - name: pancreas
    intensity: 45
    enhancement: 55
    shift: 5
    size: 0.1
    bumps: 0.2
    tubes: [{radius: 12, points: [[-32, -18, -12], [-10, -20, 22], [2, 16, 74]]}]
  - name: stomach
    intensity: 45
    enhancement: 50
    inside: cavity
    texture: 18
    shift: 7
    size: 0.15
    bumps: 0.15
    ellipsoids:
      - {centre: [45, -14, 62], radii: [38, 40, 36]}
      - {centre: [8, -48, 36], radii: [24, 22, 42]}
  - name: liver
    label: 6
    intensity: 58
    enhancement: 55
    inside: cavity
    texture: 6
    shift: 6
    size: 0.09
    turn: 7
    bumps: 0.1
    ellipsoids:
      - {centre: [38, -6, -74], radii: [58, 70, 58]}
      - {centre: [50, -46, -18], radii: [30, 30, 62]}
      - {centre: [-8, -8, -102], radii: [56, 44, 26]}
  - name: spleen
    label: 1
    intensity: 48
    enhancement: 70
    inside: cavity
    texture: 7
    shift: 7
    size: 0.15
    turn: 14
    bumps: 0.15
    ellipsoids:
      - {centre: [36, 32, 102], radii: [44, 36, 20]}
      - {centre: [44, 54, 82], radii: [34, 18, 30]}
  - name: right_kidney
    label: 2
    intensity: 40
    enhancement: 115
    inside: cavity
    texture: 16
    shift: 7
    size: 0.1
    turn: 12
    bumps: 0.12
    ellipsoids:
      - {centre: [-50, 42, -72], radii: [50, 24, 21]}
      - {centre: [-24, 44, -62], radii: [23, 21, 23]}
      - {centre: [-76, 38, -66], radii: [22, 20, 22]}
  - name: left_kidney
    label: 3
    intensity: 40
    enhancement: 115
    inside: cavity
    texture: 16
    shift: 7
    size: 0.1
    turn: 12
    bumps: 0.12
    ellipsoids:
      - {centre: [-42, 42, 72], radii: [50, 24, 21]}
      - {centre: [-16, 44, 62], radii: [23, 21, 23]}
      - {centre: [-68, 38, 66], radii: [22, 20, 22]}
  - name: gallbladder
    label: 4
    intensity: 18
    inside: cavity
    shift: 6
    size: 0.18
    turn: 22
    bumps: 0.15
    ellipsoids: [{centre: [-12, -44, -58], radii: [19, 27, 15]}]
  - name: vena_cava
    intensity: 45
    enhancement: 95
    shift: 2
    size: 0.06
    bumps: 0.15
    tubes: [{radius: 11, points: [[-300, 14, -16], [0, 12, -19], [100, 0, -20]]}]
  - name: spine
    intensity: 330
    texture: 70
    bumps: 0.06
    tubes:
      - {radius: 18, points: [[-300, 42, 0], [0, 52, 0], [300, 66, 0]]}
      - {radius: 7, points: [[-300, 74, 0], [0, 80, 0], [300, 90, 0]]}
  - name: aorta
    label: 8
    intensity: 45
    enhancement: 130
    shift: 2.5
    size: 0.08
    bumps: 0.15
    tubes: [{radius: 11, points: [[-300, 8, 6], [0, 20, 10], [120, 36, 22], [300, 40, 26]]}]
