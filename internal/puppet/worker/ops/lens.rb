# frozen_string_literal: true

module Repair
  # Reads a text with the Augeas lens for its path. Compiling every lens takes seconds, so their filters are read as text.
  class Lenses
    DIRECTORIES = %w[/opt/puppetlabs/puppet/share /usr/local/share /usr/share].map { |share| "#{share}/augeas/lenses/dist" }.freeze
    Filter = Struct.new(:lens, :included, :excluded)

    def self.instance
      @instance ||= new
    end

    def initialize
      require 'augeas'
      directory = DIRECTORIES.find { |candidate| File.directory?(candidate) }
      @filters = directory ? Dir.glob("#{directory}/*.aug").sort.filter_map { |file| filter_in(file) } : []
      @augeas = Augeas.open('/', directory, Augeas::NO_LOAD | Augeas::NO_MODL_AUTOLOAD | Augeas::ENABLE_SPAN)
    rescue LoadError
      @filters = []
    end

    # Only the first lens is tried, so that all versions of a file are read alike.
    def parse(path, text)
      lenses = @filters.select { |filter| covers?(filter.included, path) && !covers?(filter.excluded, path) }.map(&:lens)
      { lenses: lenses, tree: lenses.empty? ? nil : tree(lenses.first, text) }
    end

    private

    def filter_in(file)
      source = File.binread(file).gsub(/^\s*\(\*.*?\*\)/m, '')
      name = source[/^\s*module\s+(\w+)/, 1]
      lens = source[/\btransform\s+([\w.]+)/, 1]
      return unless name && lens && source.match?(/^\s*autoload\b/)

      Filter.new(lens.include?('.') ? lens : "#{name}.#{lens}", source.scan(/\bincl\s+"([^"]+)"/).flatten,
                 source.scan(/\bexcl\s+"([^"]+)"/).flatten)
    end

    def covers?(patterns, path)
      patterns.any? { |pattern| File.fnmatch?(pattern, pattern.include?('/') ? path : File.basename(path), File::FNM_PATHNAME) }
    end

    def tree(lens, text)
      @augeas.set('/text', text)
      children('/tree') if @augeas.text_store(lens, '/text', '/tree')
    ensure
      %w[/text /tree /augeas/text/*].each { |path| @augeas.rm(path) }
    end

    # Nodes are named by their position, since a label may hold anything.
    def children(parent)
      (1..@augeas.match("#{parent}/*").size).map do |position|
        path = "#{parent}/*[#{position}]"
        span = span_of(path)
        { label: utf8(@augeas.label(path)), value: utf8(@augeas.get(path)), start: span.begin, end: span.end, children: children(path) }
      end
    end

    def span_of(path)
      @augeas.span(path).fetch(:span, 0..0)
    end

    def utf8(text)
      text.to_s.dup.force_encoding('UTF-8')
    end
  end

  OPS['lens'] = ->(request) { Lenses.instance.parse(request['path'], request['text']) }
end
