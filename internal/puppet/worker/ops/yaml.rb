# frozen_string_literal: true

module Repair
  # Measures YAML as it streams by, before anything expands it.
  class DataLimits < Psych::Handler
    MAX_BYTES, MAX_DEPTH, MAX_VALUES = ENV.fetch('REPAIR_DATA_LIMITS').split.map(&:to_i)
    # A long string counts as one value for each so many bytes.
    BYTES_PER_VALUE = 64
    BOM = "\uFEFF"
    Size = Struct.new(:count_of_values, :depth)

    # Raises BadInput for a data file that is past a limit or that a BOM spoils. Syntax is left to the real reader.
    def self.check(text, file = nil)
      raise BadInput.new("the data file is larger than the limit of #{MAX_BYTES >> 20} MiB; split it", file) if text.bytesize > MAX_BYTES

      outcome = new(file).measure(text)
      return unless text.start_with?(BOM) && (outcome != new(file).measure(text[1..]) || file.to_s.end_with?('.json'))

      raise BadInput.new('the data file starts with a byte order mark (BOM), which Puppet misreads; ' \
                         'save it as UTF-8 without one', file, 1)
    end

    def initialize(file)
      super()
      @file = file
      @open = [Size.new(0, 0)]
      @anchors = {}
      @total = 0
    end

    # Returns a digest of the first document's scalars, or nil for a syntax error.
    def measure(text)
      @digest = 0
      catch(:done) { Psych::Parser.new(self).parse(text) }
      @digest
    rescue Psych::SyntaxError
      nil
    end

    def event_location(line, *)
      @line = line + 1
    end

    def end_document(*)
      throw(:done)
    end

    def start_mapping(anchor, *)
      @open << Size.new(1, 0)
      @anchors[anchor] = @open.last if anchor
      count(1, 0)
    end
    alias start_sequence start_mapping

    def end_mapping
      size = @open.pop
      size.depth += 1
      add(size.freeze)
    end
    alias end_sequence end_mapping

    def scalar(text, anchor, *)
      @digest = [@digest, text].hash
      size = Size.new(1 + (text.bytesize / BYTES_PER_VALUE), 0).freeze
      @anchors[anchor] = size if anchor
      count(size.count_of_values, 0)
      add(size)
    end

    def alias(anchor)
      return unless (size = @anchors[anchor])

      refuse("the alias *#{anchor} lies inside its own anchor; write the value out") unless size.frozen?
      count(size.count_of_values, size.depth)
      add(size)
    end

    private

    def add(size)
      @open.last.count_of_values += size.count_of_values
      @open.last.depth = [@open.last.depth, size.depth].max
    end

    def count(values, depth)
      refuse("the data is nested deeper than the limit of #{MAX_DEPTH}; flatten it") if @open.size - 1 + depth > MAX_DEPTH
      return if (@total += values) <= MAX_VALUES

      refuse("with its aliases expanded, the data has more than the limit of #{MAX_VALUES} values; " \
             'split the file or use fewer aliases')
    end

    def refuse(message)
      raise BadInput.new(message, @file, @line)
    end
  end

  # Psych's nodes, parents first, with spans in bytes and each scalar as Puppet's reader types it.
  class YamlNodes
    # All that libyaml counts as a line break.
    LINE = /.*?(?:\r\n|[\r\n\u0085\u2028\u2029]|\z)/m.freeze

    def self.of(text)
      DataLimits.check(text)
      # Puppet's reader refuses dates, Ruby objects and unknown aliases. A site's own back end may take regular expressions.
      YAML.safe_load(text, permitted_classes: [Symbol, Regexp], aliases: true)
      document = Psych.parse(text)
      document ? new(text).list(document.root) : []
    rescue Psych::SyntaxError => e
      raise BadInput.new("the data is not valid YAML: #{[e.problem, e.context].compact.join(' ')}", nil, e.line)
    rescue Psych::DisallowedClass => e
      raise BadInput, "Puppet cannot read the data (#{e.message}); quote dates and times, and remove Ruby tags"
    rescue Psych::Exception, ArgumentError, TypeError => e
      raise BadInput, "Puppet cannot read the data: #{e.message}"
    end

    def initialize(text)
      @lines = text.scan(LINE)
      @starts = @lines.each_with_object([0]) { |line, starts| starts << (starts.last + line.bytesize) }
      @columns = {}
      loader = Psych::ClassLoader::Restricted.new(%w[Symbol Regexp], [])
      @reader = Psych::Visitors::ToRuby.new(Psych::ScalarScanner.new(loader), loader)
    end

    def list(node, parent = -1, nodes = [])
      index = nodes.size
      nodes << { kind: node.class.name.split('::').last, parent: parent, anchor: node.anchor,
                 start: offset(node.start_line, node.start_column), end: offset(node.end_line, node.end_column) }
      nodes.last.merge!(scalar(node)) if node.scalar?
      node.children&.each { |child| list(child, index, nodes) }
      nodes
    end

    private

    def scalar(node)
      value = @reader.accept(node)
      { value: plain(value), symbol: value.is_a?(Symbol), merge: value == '<<' && node.tag != 'tag:yaml.org,2002:str' }
    end

    def plain(value)
      case value
      when nil, true, false, Integer then value
      when Float then value.finite? ? value : value.to_s
      else value.to_s.dup.force_encoding(Encoding::UTF_8).scrub
      end
    end

    def offset(line, column)
      text = @lines[line] or return @starts.last
      return @starts[line] + [column, text.bytesize].min if text.ascii_only?

      @columns[line] ||= text.each_char.with_object([0]) { |char, ends| ends << (ends.last + char.bytesize) }
      @starts[line] + @columns[line].fetch(column, text.bytesize)
    end
  end
end

Repair::OPS['yaml'] = ->(request) { Repair::YamlNodes.of(request.fetch('text')) }
