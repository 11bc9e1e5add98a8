workdir: .
dir: skills
exclude: [payroll]
no-home: true
