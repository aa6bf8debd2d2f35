# frozen_string_literal: true

module Repair
  # Describes a type by which of some sample values it takes, and by the types of what it holds.
  class TypeDescription
    TYPES = Puppet::Pops::Types
    DEEPEST = 3

    def initialize(samples)
      @samples = samples || {}
      @known = {}.compare_by_identity
    end

    def of(type, depth = 0)
      return if type.nil? || depth > DEEPEST

      @known[type] ||= variants(type).each_with_object({ takes: takes(type) }) { |variant, found| describe(variant, found, depth + 1) }
    end

    private

    def takes(type)
      @samples.select { |_, sample| type.instance?(sample) }.keys
    end

    def variants(type, depth = 0)
      return [] if depth > 8

      case type
      when TYPES::PTypeAliasType then variants(type.resolved_type, depth + 1)
      when TYPES::POptionalType, TYPES::PNotUndefType then variants(type.type, depth + 1)
      when TYPES::PVariantType then type.types.flat_map { |member| variants(member, depth + 1) }
      else [type]
      end
    end

    def describe(type, found, depth)
      case type
      when TYPES::PEnumType then (found[:words] ||= []).concat(type.values)
      when TYPES::PArrayType then found[:element] ||= of(type.element_type, depth) || {}
      when TYPES::PHashType then found.merge!(key: of(type.key_type, depth), entry: of(type.value_type, depth) || {})
      when TYPES::PStructType then found[:fields] = type.elements.map { |field| field(field, depth) }
      when TYPES::PIntegerType then found[:integers] = true
      when TYPES::PSensitiveType then found[:sensitive] = true
      end
    end

    def field(element, depth)
      { name: element.name, required: !element.key_type.instance?(nil), type: of(element.value_type, depth) }
    end
  end
end
