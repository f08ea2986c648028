# A synthetic heart in contrast-enhanced MR, in arbitrary units. The one label is the left atrium
# with its appendage and veins. Keys and axes are as in abdomen.yaml.
scanner:
  voxel: [1.3, 0.6, 0.6]
  field: [[-55, -55, -55], [55, 55, 55]]
  field_jitter: [5, 4, 4]
  origin_jitter: 100
  background: 110
  noise: [18, 32]
  gain: 0.3
  bias: 0.08
  magnitude: true
variation:
  size: 0.06
  warp: 2.5
  wavelength: 100
structures:
  - name: lungs
    intensity: 40
    shift: 2
    ellipsoids:
      - {centre: [10, 25, -68], radii: [90, 55, 32]}
      - {centre: [15, 30, 68], radii: [90, 45, 30]}
  - name: myocardium
    intensity: 170
    shift: 1
    ellipsoids: [{centre: [-32, -26, 22], radii: [34, 35, 33]}]
  - name: right_atrium
    intensity: 130
    enhancement: 170
    shift: 2
    size: 0.1
    bumps: 0.1
    ellipsoids: [{centre: [-16, -20, -32], radii: [26, 19, 17]}]
  - name: pulmonary_artery
    intensity: 130
    enhancement: 270
    shift: 2
    tubes: [{radius: 8, points: [[33, 4, -60], [35, 0, 8], [42, 16, 55]]}]
  - name: ventricle
    intensity: 130
    enhancement: 330
    shift: 1.5
    size: 0.06
    bumps: 0.08
    ellipsoids: [{centre: [-30, -23, 21], radii: [26, 27, 24]}]
  - name: aorta
    intensity: 130
    enhancement: 330
    shift: 1.5
    size: 0.05
    tubes:
      - {radius: 13, points: [[-4, -20, 2], [22, -26, -8], [90, -22, -6]]}
      - {radius: 10, points: [[-90, 40, 12], [0, 39, 19], [90, 36, 22]]}
  - name: left_atrium
    label: 1
    intensity: 130
    enhancement: 330
    shift: 2
    size: 0.1
    turn: 7
    bumps: 0.14
    ellipsoids: [{centre: [0, 9, 0], radii: [23, 17, 28]}]
    tubes:
      - {radius: 6, points: [[8, 10, -16], [15, 9, -33], [21, 4, -44]]}
      - {radius: 5, points: [[-5, 15, -16], [-8, 22, -32], [-13, 28, -43]]}
      - {radius: 5.5, points: [[10, 12, 15], [19, 14, 31], [25, 12, 42]]}
      - {radius: 4.5, points: [[-3, 15, 16], [-4, 21, 33], [-8, 28, 43]]}
      - {radius: 5, points: [[8, 2, 16], [14, -7, 28], [11, -17, 32]]}
