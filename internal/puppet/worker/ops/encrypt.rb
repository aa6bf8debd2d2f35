# frozen_string_literal: true

# What eyaml's PKCS7 writes. It takes only the public key.
Repair::OPS['encrypt'] = lambda do |request|
  require 'openssl'
  recipient = OpenSSL::X509::Certificate.new(request['key'])
  envelope = OpenSSL::PKCS7.encrypt([recipient], request['text'].unpack1('m0'), OpenSSL::Cipher.new('aes-256-cbc'), OpenSSL::PKCS7::BINARY)
  "ENC[PKCS7,#{[envelope.to_der].pack('m0')}]"
rescue OpenSSL::X509::CertificateError => e
  raise Repair::BadInput, "it is no public key of eyaml's: #{e.message}"
end
