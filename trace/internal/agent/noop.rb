# frozen_string_literal: true

# Runs Puppet with the given arguments so that it changes nothing, and prints what it would change as one line of JSON.

require 'stringio'
require 'puppet/util/command_line'

module Repair
  # What a run would do to the resources of the node's catalog. Puppet's own catalogs, as for plugins, are applied.
  module Pending
    MOST_BYTES = 8 << 20

    class << self
      attr_accessor :resources

      def describe(resource, status)
        { type: resource.ref[/\A[^\[]+/], name: resource.name, ref: resource.ref,
          failed: status.failed || !status.failed_dependencies.to_a.empty?,
          properties: status.events.filter_map(&:property), texts: resource.to_hash.values.flatten.grep(String).grep(%r{/}),
          content: content(resource, status) }
      end

      def content(resource, status)
        return unless resource.type == :file && !status.failed && status.events.any? { |event| event.property == 'content' }

        writer = resource.parameter(:source) || resource.property(:content)
        text = StringIO.new(+''.b).tap { |file| writer.write(file) }.string
        [text].pack('m0') if text.bytesize <= MOST_BYTES
      rescue StandardError
        nil
      end
    end
  end

  Puppet::Type.prepend(Module.new do
    # A resource's own `noop => false` would overrule the option.
    def noop?
      catalog&.host_config? || super
    end
  end)

  Puppet::Transaction.prepend(Module.new do
    def evaluate(*)
      super.tap do
        next unless catalog.host_config?

        Pending.resources = catalog.resources.filter_map do |resource|
          status = report.resource_statuses[resource.to_s] or next
          acts = status.out_of_sync || status.failed || !status.failed_dependencies.to_a.empty?
          Pending.describe(resource, status) if acts && resource[:noop].to_s != 'true'
        end
      end
    end
  end)

  serve do |_request, arguments, reply|
    at_exit { reply.call(applied: !Pending.resources.nil?, resources: Pending.resources) }
    Puppet::Util::CommandLine.new('puppet', arguments).execute
  end
end
