version: 5
hierarchy:
  - name: Node
    path: nodes/%{trusted.certname}.yaml
  - name: Role
    path: roles/%{trusted.extensions.pp_role}.yaml
  - name: Common
    path: common.yaml
