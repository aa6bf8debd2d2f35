# frozen_string_literal: true

require 'puppet/file_serving/configuration'
require 'puppet/file_serving/fileset'

module Repair
  # Finds what a resource's source serves, through Puppet's own mounts. It reads nothing but modules.
  class Sources
    URL = %r{\Apuppet://[^/]*/(modules|scripts|tasks)/(.+?)/*\z}.freeze
    Request = Struct.new(:environment)
    # Overlay#glob, like a shell, passes over names that start with a dot.
    EVERYTHING = '{**/*,**/.*,**/.*/**/*}'

    def initialize(resource)
      @resource = resource
    end

    def content
      paths = []
      [Plain.parameter(@resource, :source)].flatten.each do |source|
        match = URL.match(Plain.value(source).to_s) or return { unknown: 'not in a module' }
        paths << (locate(*match.captures) or next)
        break unless @resource[:sourceselect].to_s == 'all' && directory?(paths.first)
      end
      return { unknown: 'missing from its module' } if paths.empty?

      directory?(paths.first) ? merged(paths) : file(paths.first)
    end

    private

    # Early releases of Puppet 7 serve no scripts. None serves a path that goes upwards.
    def locate(mount, name)
      mounts = Puppet::FileServing::Mount
      return if !mounts.const_defined?(mount.capitalize, false) || name.split('/').include?('..')

      mounts.const_get(mount.capitalize, false).new(mount).find(name.squeeze('/'), Request.new(Repair.compilation.environment))&.chomp('/')
    end

    def follows?
      @resource.type != 'File' || @resource[:links].to_s == 'follow'
    end

    # Puppet copies a link as a link, unless it is told to follow.
    def link(path)
      on_disk = File.join(Repair.overlay.locate(File.dirname(path)), File.basename(path))
      File.readlink(on_disk) if !follows? && Repair.overlay.locate(on_disk) != on_disk && File.symlink?(on_disk)
    end

    def directory?(path)
      !link(path) && Puppet::FileSystem.directory?(path)
    end

    def file(path)
      target = link(path) or return { bytes: Puppet::FileSystem.binread(path), source: Repair.overlay.relative(path) }
      Repair.overlay.note(path)
      { unknown: 'a link', digest: Digest::SHA256.hexdigest("link to #{target}") }
    end

    # Of the files that have one name, the first source's is taken.
    def merged(directories)
      return { unknown: 'a mix of files and directories' } unless directories.all? { |path| directory?(path) }

      named = directories.reverse.map { |directory| tree(directory) }.reduce(:merge)
      files = named.select { |name, _| copied?(name.split('/')) }.transform_values { |path| file(path) }
      { unknown: 'a directory', tree: files, directories: copied_above(named.keys), source: Repair.overlay.relative(directories.first) }
    rescue Errno::ELOOP
      { unknown: 'a loop of links' }
    end

    def tree(directory)
      paths = Repair.overlay.glob("#{directory}/#{EVERYTHING}", on_disk(directory))
      prefixes = ["#{directory}/", "#{Repair.overlay.locate(directory)}/"]
      paths.to_h { |path| [path.delete_prefix(prefixes.find { |prefix| path.start_with?(prefix) }), path] }
    end

    # A directory is made even where the files in it are not copied.
    def copied_above(names)
      parents = names.flat_map { |name| Pathname.new(name).dirname.descend.map(&:to_s) }.uniq - ['.']
      parents.select { |name| copied?(name.split('/')) }
    end

    def on_disk(directory)
      return [] unless File.directory?(directory)

      names = Puppet::FileServing::Fileset.new(directory, recurse: true, max_files: -1, links: follows? ? :follow : :manage).files
      names.map { |name| "#{directory}/#{name}" }.select { |path| File.file?(path) || link(path) }
    end

    # These are Fileset's rules, which it cannot apply to the files that are held in memory.
    def copied?(parts)
      ignored = Array(@resource[:ignore]).flatten.any? { |pattern| parts.any? { |part| File.fnmatch?(pattern.to_s, part) } }
      !ignored && (@resource[:recurselimit].nil? || parts.size <= @resource[:recurselimit].to_s.to_i)
    end
  end

  hook(Puppet::FileServing::Fileset::FileSetEntry) do
    # A look at the disk would count as one past the patch.
    def directory?
      !Repair.overlay&.holds?(path) && super
    end
  end

  # Works out the bytes that each resource puts in its file, reading nothing but modules.
  class Contents
    LIMIT = 4 << 20

    def initialize(resources)
      @fragments = resources.select { |resource| resource.type == 'Concat_fragment' }
      @own = {}.compare_by_identity
    end

    def of(resource)
      found = case resource.type
              when 'File', 'Concat_fragment' then own(resource)
              when 'Concat_file' then assembled(resource)
              end
      found && encode(found)
    end

    private

    def encode(found)
      return encode_tree(found) if found[:tree]

      bytes = found[:bytes] or return found
      found = found.merge(digest: Digest::SHA256.hexdigest(bytes))
      bytes.bytesize > LIMIT ? found.merge(bytes: nil, unknown: 'too large') : found.merge(bytes: [bytes].pack('m0'))
    end

    def encode_tree(found)
      files = found[:tree].sort.to_h.transform_values { |file| encode(file) }
      found.merge(tree: files, digest: Digest::SHA256.hexdigest(files.map { |name, file| "#{name} #{file[:digest]}" }.join("\n")))
    end

    def own(resource)
      @own[resource] ||= if resource[:content] then given(Plain.parameter(resource, :content))
                         elsif resource[:source] && resource[:source] != [] then Sources.new(resource).content
                         end
    end

    def given(content)
      opened = Repair.compilation.secrets.opened(content)
      return given(opened).merge(sensitive: true) unless opened.equal?(content)

      case content
      when String then { bytes: Repair.compilation.as_deployed(content) }
      when Plain::BINARY then { bytes: content.binary_buffer }
      else { unknown: Plain.deferred?(content) ? 'deferred' : 'sensitive', digest: Plain.value(content).to_s }
      end
    end

    def assembled(target)
      names = [target.title, target[:path]]
      fragments = @fragments.select { |f| names.include?(f[:target]) || (f[:tag] && f[:tag] == target[:tag]) }
      parts = fragments.map { |fragment| own(fragment) || { bytes: '' } }
      withheld = parts.find { |part| part[:unknown] }
      return { unknown: withheld[:unknown], digest: Plain.secret(parts.map(&:inspect)) } if withheld

      { bytes: concatenate(target, fragments, parts.map { |part| part[:bytes] }), fragments: order(target, fragments),
        sensitive: parts.any? { |part| part[:sensitive] } }
    end

    # The module sorts out of sight, so it is given numbers to sort.
    def order(target, fragments)
      return unless [nil, 'plain'].include?(target[:format])

      concatenate(target, fragments, Array.new(fragments.size) { |n| "#{n}\n" }).split.map { |n| fragments[n.to_i].ref }
    end

    def concatenate(target, fragments, texts)
      file = Puppet::Type.type(:concat_file).new(
        target.to_hash.slice(:path, :order, :format, :force, :ensure_newline).merge(title: target.title)
      )
      given = fragments.zip(texts).map do |fragment, text|
        { name: fragment[:name] || fragment.title, order: fragment[:order] || '10', content: text.dup.force_encoding('UTF-8') }
      end
      file.define_singleton_method(:fragments) { given }
      file.should_content
    end
  end
end
