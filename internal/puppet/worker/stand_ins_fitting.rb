# frozen_string_literal: true

module Repair
  # Makes a stand-in that is of a given type.
  class Fitting
    TYPES = Puppet::Pops::Types
    SENSITIVE = TYPES::PSensitiveType::Sensitive

    class << self
      # Returns the value as it is if it fits, or if no stand-in is at fault.
      def adapt(stand_ins, value, type)
        return value if type.nil? || type.instance?(value)

        entry = stand_ins.entry_of(value)
        fitted = choices(type).lazy.map do |choice|
          entry && entry.token == value ? new(stand_ins, entry).make(choice) : adapt_inside(stand_ins, value, choice)
        end
        fitted.select { |candidate| type.instance?(candidate) }.first(1).fetch(0, value)
      end

      def choices(type)
        case type
        when TYPES::PTypeAliasType then choices(type.resolved_type)
        when TYPES::POptionalType, TYPES::PNotUndefType then choices(type.type || TYPES::PAnyType::DEFAULT)
        when TYPES::PVariantType then type.types.flat_map { |member| choices(member) }
        else [type]
        end
      end

      private

      def adapt_inside(stand_ins, value, type)
        case [value.class, type.class]
        when [SENSITIVE, TYPES::PSensitiveType] then SENSITIVE.new(adapt(stand_ins, value.unwrap, type.type))
        when [Array, TYPES::PArrayType] then value.map { |item| adapt(stand_ins, item, type.element_type) }
        when [Hash, TYPES::PHashType] then value.transform_values { |item| adapt(stand_ins, item, type.value_type) }
        when [Hash, TYPES::PStructType] then value.to_h { |key, item| [key, adapt(stand_ins, item, type.hashed_elements[key]&.value_type)] }
        else value
        end
      end
    end

    def initialize(stand_ins, entry)
      @stand_ins = stand_ins
      @entry = entry
      @digest = Digest::SHA256.hexdigest(entry.token)
    end

    def make(type)
      return @entry.token if type.nil? || type.instance?(@entry.token)

      made = Fitting.choices(type).lazy.map { |choice| choice.instance?(@entry.token) ? @entry.token : text(choice) || other(choice) }
      found = made.select { |candidate| type.instance?(candidate) }.first(1)
      found.empty? ? @entry.token : found.first
    end

    private

    def text(type)
      case type
      when TYPES::PPatternType then example(type)
      when TYPES::PEnumType then steering(@stand_ins.contrary? ? type.values.last : type.values.first)
      when TYPES::PStringType then steering((@digest * 64)[0, 32.clamp(*type.size_type&.range || [0, 32])])
      end
    end

    def example(type)
      made = Repair.ask('example', { patterns: type.patterns.map(&:pattern), token: @entry.token })
      found = made.find { |candidate| type.instance?(candidate) }
      found&.include?(@entry.token) ? @stand_ins.framed(@entry, found) : steering(found)
    end

    # What is decrypted is always text.
    def other(type)
      return if @entry.kind == 'encrypted'

      case type
      when TYPES::PSensitiveType then SENSITIVE.new(make(type.type))
      when TYPES::PBooleanType then steering(@stand_ins.contrary?)
      when TYPES::PFloatType then steering(number(type).to_f)
      when TYPES::PNumericType then steering(number(type))
      when TYPES::PStructType then struct(type)
      when TYPES::PTupleType then type.types.map { |member| make(member) }
      when TYPES::PArrayType then steering(Array.new(size(type)) { make(type.element_type) })
      when TYPES::PHashType then steering(Array.new(size(type)) { [make(type.key_type), make(type.value_type)] }.to_h)
      end
    end

    def struct(type)
      required = type.elements.reject { |member| member.key_type.instance?(nil) }
      required.to_h { |member| [member.name, make(member.value_type)] }
    end

    def number(type)
      return @stand_ins.varied? ? type.numeric_to : type.numeric_from if type.numeric_to < 30_000 && type.numeric_from.finite?

      (@stand_ins.varied? ? 29_989 : 19_997).clamp(type.numeric_from, type.numeric_to)
    end

    def size(type)
      @entry.collection = true
      [type.size_range.first, @stand_ins.contrary? ? 1 : 0].max
    end

    # Such a value carries no token, so only another variant shows where it goes.
    def steering(value)
      @entry.steers = true
      value
    end
  end
end
