# frozen_string_literal: true

module Repair
  # Tells which member of a collection a variable is, in a turn of a loop.
  module Members
    module_function

    def step(kind, name, value, holder, path)
      Trace::Step.new(kind: kind, name: name, value: value, inputs: [holder]).tap { |step| step.details = { path: path } }
    end

    # For a variable of a lambda, or a parameter of an EPP template. call is the step that runs it.
    def bound(call, name, value, first)
      holder, arguments = call.arguments.first(2)
      return of_template(call, name, value, arguments) if PuppetBranches.function_name(call.ast)&.end_with?('epp')

      key, member = call.turns&.at(call.turn)
      return step(:select, name, value, holder, [key]) if key && member.eql?(value) && !(first && holder.value.is_a?(Hash))

      step(:key, name, value, holder, [key]) if key.is_a?(String) && key == value
    end

    def of_template(call, name, value, arguments)
      return unless arguments&.value.is_a?(Hash)

      given = step(:select, name, arguments.value[name], arguments, [name])
      given.value.nil? ? Trace::Step.new(kind: :bound, name: name, value: value, inputs: [given, *call.arguments.drop(2)]) : given
    end

    def next_turn(call)
      collection = call.arguments.first&.value
      call.turns ||= collection.to_a if collection.is_a?(Hash)
      call.turns ||= collection.each_with_index.map { |member, index| [index, member] } if collection.is_a?(Array)
      call.turn = (call.turn || -1) + 1
    end
  end

  # Does the same for the local variables of an ERB template, by the identity of the objects in what the template reads.
  class KnownObjects
    def initialize(steps)
      @places = {}.compare_by_identity
      @members = {}
      steps.each { |step| enter(Repair.trace.value_of(step), step, []) }
    end

    def step(name, value)
      kind, holder, path = @places[value]
      Members.step(kind, name, value, holder, path) if kind
    end

    # The member that an object is, or is the key of.
    def member(name, value)
      _, holder, path = @places[value]
      Members.step(:select, name, @members[[holder, path]], holder, path) if path&.any?
    end

    private

    def enter(value, holder, path)
      @members[[holder, path]] = value
      @places[value] ||= [:select, holder, path] if [String, Array, Hash].include?(value.class)
      case value
      when Array then value.each_with_index { |item, index| enter(item, holder, [*path, index]) }
      when Hash
        value.each do |key, item|
          next unless key.is_a?(String)

          @places[key] ||= [:key, holder, [*path, key]]
          enter(item, holder, [*path, key])
        end
      end
    end
  end
end
