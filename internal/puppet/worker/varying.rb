# frozen_string_literal: true

require 'date'

module Repair
  # Tells the Go side when the code asks for the time or for a random number, since its next compile may then differ.
  module Varying
    PUPPET = File.dirname($LOADED_FEATURES.find { |file| file.end_with?('/puppet.rb') })
    RUBY = RbConfig::CONFIG['rubylibdir']

    # Puppet and Ruby time their own work, and name each catalog by chance. Puppet's Timestamp is how a manifest asks.
    def self.asked_by(file)
      return unless Repair.compilation && file

      own = file.start_with?('<internal:', 'worker/', "#{PUPPET}/puppet/", RUBY)
      Watch.tell('varying') if !own || file.match?(%r{/puppet/(pops/time|functions|parser/functions)/})
    end

    # rand, shuffle and sample share one generator, whose next number shows whether any of them ran.
    def self.watch_generator
      seed = Random.new_seed
      srand(seed)
      yield.tap { Watch.tell('varying') unless rand == Random.new(seed).rand }
    end
  end

  { Time => %i[now new], Date => %i[today], DateTime => %i[now], Process => %i[clock_gettime], Random => %i[new] }.each do |source, names|
    hook(source.singleton_class) do
      names.each do |name|
        define_method(name) do |*arguments|
          Varying.asked_by(caller_locations(1, 1).first&.path) unless name == :new && !arguments.empty?
          super(*arguments)
        end
        ruby2_keywords name
      end
    end
  end

  hook(Random.singleton_class) do
    # SecureRandom stands between the code and this.
    def urandom(size)
      Varying.asked_by(caller_locations.map(&:path).find { |file| !file.start_with?('<internal:', Varying::RUBY) })
      super
    end
  end
end
