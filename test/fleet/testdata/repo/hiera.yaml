version: 5
hierarchy:
  - name: Node
    path: nodes/%{trusted.certname}.yaml
  - name: Role
    path: roles/%{trusted.extensions.pp_role}.yaml
  - name: Common
    path: common.yaml
  - name: Encrypted
    lookup_key: eyaml_lookup_key
    path: encrypted.eyaml
    options:
      pkcs7_private_key: /etc/puppet/eyaml/keys/private_key.pkcs7.pem
      pkcs7_public_key: /etc/puppet/eyaml/keys/public_key.pkcs7.pem
