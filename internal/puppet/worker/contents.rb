# frozen_string_literal: true

module Repair
  # Works out the bytes that each resource puts in its file, reading nothing but modules.
  class Contents
    LIMIT = 4 << 20
    MODULE_SOURCE = %r{\Apuppet://[^/]*/(modules|scripts|tasks)/([^/]+)/?(.*)\z}.freeze
    # How a module finds a file for each of the server's mounts.
    FINDERS = { 'modules' => :file, 'scripts' => :script, 'tasks' => :task_file }.freeze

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
      bytes = found[:bytes] or return found
      found = found.merge(digest: Digest::SHA256.hexdigest(bytes))
      bytes.bytesize > LIMIT ? found.merge(bytes: nil, unknown: 'too large') : found.merge(bytes: [bytes].pack('m0'))
    end

    def own(resource)
      @own[resource] ||= if resource[:content] then given(Plain.parameter(resource, :content))
                         elsif resource[:source] then served([Plain.parameter(resource, :source)].flatten)
                         end
    end

    def given(content)
      case content
      when String then { bytes: Repair.compilation.as_deployed(content) }
      when Plain::BINARY then { bytes: content.binary_buffer }
      else { unknown: Plain.deferred?(content) ? 'deferred' : 'sensitive', digest: Plain.value(content).to_s }
      end
    end

    def served(sources)
      sources.each do |source|
        match = MODULE_SOURCE.match(Plain.value(source).to_s) or return { unknown: 'not in a module' }
        path = locate(*match.captures) or next
        found = Puppet::FileSystem.directory?(path) ? tree(path.chomp('/')) : { bytes: Puppet::FileSystem.binread(path) }
        return found.merge(source: Repair.overlay.relative(path.chomp('/')))
      end
      { unknown: 'missing from its module' }
    end

    def locate(mount, module_name, name)
      owner = Repair.compilation.environment.module(module_name)
      finder = FINDERS.fetch(mount)
      # Early releases of Puppet 7 serve no scripts.
      owner.public_send(finder, name) if owner.respond_to?(finder)
    end

    def tree(directory)
      on_disk = Dir.glob('**/*', File::FNM_DOTMATCH, base: directory).map { |name| "#{directory}/#{name}" }
      paths = Repair.overlay.glob("#{directory}/**/*", on_disk.select { |path| File.file?(path) })
      files = paths.sort.to_h { |path| [path.delete_prefix("#{directory}/"), encode(bytes: Puppet::FileSystem.binread(path))] }
      digest = Digest::SHA256.hexdigest(files.map { |name, file| "#{name} #{file[:digest]}" }.join("\n"))
      { unknown: 'a directory', digest: digest, tree: files }
    end

    def assembled(target)
      names = [target.title, target[:path]]
      fragments = @fragments.select { |f| names.include?(f[:target]) || (f[:tag] && f[:tag] == target[:tag]) }
      parts = fragments.map { |fragment| own(fragment) || { bytes: '' } }
      withheld = parts.find { |part| part[:unknown] }
      return { unknown: withheld[:unknown], digest: Plain.secret(parts.map(&:inspect)) } if withheld

      { bytes: concatenate(target, fragments, parts.map { |part| part[:bytes] }), fragments: order(target, fragments) }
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
