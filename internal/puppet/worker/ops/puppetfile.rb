# frozen_string_literal: true

require 'pathname'
require 'yaml'

module Repair
  # What a Puppetfile declares. It is Ruby, so running it is the only way to know.
  class Puppetfile
    MODULE_TITLE = %r{\A(?:\w+[-/])?(\w+)\z}.freeze
    # Kernel's ways to look beyond the Puppetfile's own text.
    OUTWARD_CALLS = %i[open load require_relative system spawn ` test].freeze
    # File's methods that only work on a path's text.
    PATH_CALLS = %i[=== basename dirname expand_path extname join split].freeze

    # The words that r10k gives a Puppetfile.
    class Words
      def initialize(puppetfile)
        @librarian = puppetfile # Puppetfiles in the wild reach for it under r10k's name.
      end

      def mod(title, options = nil)
        @librarian.add_module(title.to_s, options.is_a?(Hash) ? options : { version: options })
      end

      def moduledir(path)
        @librarian.moduledir = path
      end

      def forge(address)
        @librarian.forge = address
      end

      def exclusion(_name); end

      def inspect
        'the Puppetfile'
      end
    end

    attr_writer :moduledir, :forge
    # As under `r10k puppetfile install`, there is no environment.
    attr_reader :basedir, :environment, :environment_name

    def initialize(basedir)
      @basedir = basedir
      @path = File.join(basedir, 'Puppetfile')
      @moduledir = 'modules'
      @modules = []
      @reads_files = false
    end

    def add_module(title, options)
      name = title[MODULE_TITLE, 1]
      raise ArgumentError, "#{title.inspect} is not a module's name" unless name

      source = options.map { |key, value| [key.to_s, value.inspect] }.sort
      @modules << { name: name,
                    dir: place(File.join(absolute(options[:install_path] || @moduledir), name)),
                    local: local?(options),
                    source: [title.tr('/', '-'), source].inspect }
    end

    def evaluate(note_reads)
      text = File.read(@path)
      Dir.chdir(basedir)
      run = -> { Words.new(self).instance_eval(text, @path) }
      note_reads ? TracePoint.new(:c_call) { |call| note(call) }.enable { run.call } : run.call
      { moduledir: place(absolute(@moduledir)), forge: @forge.to_s, modules: @modules, reads_files: @reads_files }
    rescue StandardError, ScriptError, SystemExit, SystemStackError => e
      { fault: e.message.scrub.lines.first.to_s.strip.sub(/\A#{Regexp.escape(@path)}:\d+: /, ''), line: line_of(e) }
    end

    private

    # r10k takes a module that names a repository from there, whatever else it says.
    def local?(options)
      return false if options.key?(:git) || options.key?(:svn)

      options[:local] ? true : options[:type].to_s == 'local'
    end

    def absolute(path)
      Pathname.new(basedir).join(path).cleanpath.to_s
    end

    def place(path)
      path == basedir ? '.' : path.delete_prefix("#{basedir}/")
    end

    def note(call)
      return if PATH_CALLS.include?(call.method_id)

      @reads_files = true if [File, IO, Dir].any? { |kind| kind.equal?(call.self) } || OUTWARD_CALLS.include?(call.method_id)
    end

    def line_of(error)
      [*error.backtrace, error.message.scrub].join("\n")[/#{Regexp.escape(@path)}:(\d+)/, 1]&.to_i
    end
  end

  # It runs in a child, so that nothing which it defines or changes reaches a compile.
  OPS['puppetfile'] = lambda do |request|
    Watch.start
    reader, writer = IO.pipe
    child = fork do
      writer.puts(JSON.generate(Puppetfile.new(request['dir']).evaluate(request['note_reads'])))
    ensure
      exit!
    end
    writer.close
    reply = JSON.parse(reader.gets || '{"fault": "it ended its process"}')
    Process.wait(child)
    raise BadInput.new(reply['fault'], 'Puppetfile', reply['line']) if reply.key?('fault')

    reply
  ensure
    reader.close
  end
end
