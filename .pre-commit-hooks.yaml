- id: gcnasm-wait-check
  name: gcnasm-wait check
  description: Find missing waits and hazards in AMD GPU assembly.
  entry: gcnasm-wait check
  language: python
  files: \.(s|asm|amdgcn)$
- id: gcnasm-wait-fix
  name: gcnasm-wait fix
  description: Repair missing waits and hazards in AMD GPU assembly, in place.
  entry: gcnasm-wait fix -i
  language: python
  files: \.(s|asm|amdgcn)$
