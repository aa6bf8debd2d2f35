# frozen_string_literal: true

# Most of a first compile goes into finding the Ruby files of types and providers. These hooks spare the searches.
module Repair
  hook(Puppet::Util::Autoload.singleton_class) do
    def search_directories(environment)
      @plugin_directories ||= Hash.new { |known, directory| known[directory] = File.directory?(File.join(directory, 'puppet')) }
      super.select { |directory| @plugin_directories[directory] }
    end

    # Few modules have the directory that a plugin would be in, and one look at that serves all its files.
    def get_file(name, environment)
      file = name.end_with?('.rb') ? name : "#{name}.rb"
      having = search_directories(environment).select { |directory| File.exist?(File.join(directory, File.dirname(file))) }
      having.map { |directory| File.join(directory, file) }.find { |path| File.exist?(path) }
    end

    # Puppet appends to $LOADED_FEATURES by hand, after which Ruby resolves every loaded file anew.
    def load_file(name, environment)
      file = find_file(name.to_s, environment) or return false
      again = loaded?(name.to_s)
      loaded[cleanpath(name.to_s).chomp('.rb')] = [File.expand_path(file), File.mtime(file)]
      Watch.loading { again ? Kernel.load(file) : require(File.expand_path(file)) }
      true
    rescue StandardError, ScriptError => e
      raise Puppet::Error, "Could not autoload #{name}: #{e}"
    end

    def gem_directories
      @gem_directories ||= super
    end

    private

    # Each instance of a define has Puppet search for a Ruby type of its name.
    def find_file(name, environment)
      missing = Repair.compilation&.missing_plugins
      get_file(name, environment).tap { |file| missing&.add(name) unless file } unless missing&.include?(name)
    end
  end

  # Only macOS has this library. Its providers would have Ruby search every gem for it.
  Puppet.features.add(:cfpropertylist) { false }

  hook(Puppet::Confine.singleton_class) do
    # Any other name is that of a fact, and `require` would go through every gem for it.
    def test(name)
      super if %i[any boolean exists false feature true variable].include?(name.to_sym)
    end
  end
end
