# frozen_string_literal: true

require 'date'

module Repair
  # Tells the Go side when the code asks for the time, since such a catalog cannot be kept for later.
  module Clock
    LIBRARIES = [File.dirname($LOADED_FEATURES.find { |file| file.end_with?('/puppet.rb') }), RbConfig::CONFIG['rubylibdir']].freeze

    # Puppet and Ruby time their own work. Puppet's Timestamp is how a manifest asks.
    def self.read(file)
      return unless Repair.compilation && file

      own = file.start_with?('<internal:', 'worker/', "#{LIBRARIES.first}/puppet/", LIBRARIES.last)
      Watch.tell('clock') if !own || file.match?(%r{/puppet/(pops/time|functions|parser/functions)/})
    end
  end

  { Time => %i[now new], Date => %i[today], DateTime => %i[now], Process => %i[clock_gettime] }.each do |clock, names|
    hook(clock.singleton_class) do
      names.each do |name|
        define_method(name) do |*arguments|
          Clock.read(caller_locations(1, 1).first&.path) unless name == :new && !arguments.empty?
          super(*arguments)
        end
        ruby2_keywords name
      end
    end
  end
end
