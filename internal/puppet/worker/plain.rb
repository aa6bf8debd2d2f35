# frozen_string_literal: true

module Repair
  # Turns Puppet's values into JSON's. What is sensitive or deferred leaves only as a token.
  module Plain
    SENSITIVE = Puppet::Pops::Types::PSensitiveType::Sensitive
    BINARY = Puppet::Pops::Types::PBinaryType::Binary
    # JSON has a byte that is not UTF-8 as this character plus its value. It is byteBase in Go's package value.
    BYTE_BASE = 0x10FE00

    module_function

    def value(given)
      case given
      when String then text(given)
      when nil, true, false, Integer then given
      when :undef then nil
      when Float then given.finite? ? given : given.to_s
      when Array then given.map { |item| value(item) }
      when Hash then given.to_h { |key, item| [value(key).to_s, value(item)] }
      else rich(given)
      end
    end

    def text(given)
      given = given.dup.force_encoding(Encoding::UTF_8) unless given.encoding == Encoding::UTF_8
      Repair.compilation.as_deployed(given.scrub { |bytes| bytes.bytes.map { |byte| BYTE_BASE + byte }.pack('U*') })
    end

    def rich(given)
      return secret(given.unwrap) if given.is_a?(SENSITIVE)
      return Repair.compilation.token('deferred', value([given.name, given.arguments]).inspect) if deferred?(given)

      given.is_a?(Puppet::Resource) ? given.ref : text(given.to_s)
    end

    # A finished resource holds its sensitive values bare, with a list of their names.
    def parameter(resource, name)
      given = resource.parameters[name]&.value
      resource.sensitive_parameters.include?(name) && !given.is_a?(SENSITIVE) ? SENSITIVE.new(given) : given
    end

    def secret(given)
      inner = value(given)
      inner.is_a?(String) && inner[StandIns::TOKEN] == inner ? inner : Repair.compilation.token('sensitive', inner.inspect)
    end

    def deferred?(given)
      given.respond_to?(:_pcore_type) && given._pcore_type.name == 'Deferred'
    end
  end
end
