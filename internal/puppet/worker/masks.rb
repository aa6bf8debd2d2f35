# frozen_string_literal: true

module Repair
  # Takes the place of a value in which some nodes differ. It tells its type, and can be printed as a mark. Any other use is noted.
  class Masked
    HARMLESS = %i[class is_a? kind_of? instance_of? nil? respond_to?].freeze
    # What Hiera does with a value as it puts that into a path.
    IN_PATHS = %i[to_s hash index].freeze

    (instance_methods - %i[__send__ __id__ equal? object_id]).each { |name| undef_method(name) }

    attr_reader :masked_value, :masked_text

    # text has a mark for each masked value that went into it.
    def initialize(value, text)
      @masked_value = value
      @masked_text = text
    end

    def frozen?
      false
    end

    def tap
      yield self
      self
    end

    # Puppet asks whether a value is :undef, and Hiera whether it is still the same.
    def ==(other)
      equal?(other) || (!other.is_a?(Symbol) && method_missing(:==, other))
    end
    alias eql? ==

    ruby2_keywords def method_missing(name, *arguments, &block)
      masks = Repair.compilation&.masks
      return @masked_text.__send__(name, *arguments) if masks&.in_path && IN_PATHS.include?(name) && !@masked_value.is_a?(Enumerable)

      masks&.use(@masked_text) unless HARMLESS.include?(name)
      @masked_value.__send__(name, *arguments, &block)
    end

    def respond_to_missing?(name, all)
      @masked_value.respond_to?(name, all)
    end
  end

  # Shows which of a node's own values a compile depends on, so that one compile can stand for the nodes that differ in no other.
  class Masks
    MARK = /@@masked-(\d+)@@/.freeze
    TYPES = [String, Numeric, Integer, Float, Array, Hash, Comparable, Enumerable].freeze
    TEMPLATES = %w[template inline_template epp inline_epp].freeze

    # in_path is set while Hiera works out where a level's file is. depth counts the templates since a manifest called for one.
    attr_accessor :in_path, :depth, :watching

    # Each path starts with "facts", "trusted" or "parameters". The first is that of the certname.
    def initialize(request)
      @paths, @certnames = request.values_at('paths', 'certnames')
      @values = []
      @used = Set.new
      @places = Set.new
      @depth = Float::INFINITY
    end

    # Ruby's `case` asks the type and not the value, so each type has to know a masked value for one of its own.
    def within
      TYPES.each { |type| type.define_singleton_method(:===) { |given| super(Repair.masked?(given) ? given.masked_value : given) } }
      yield
    ensure
      TYPES.each { |type| type.singleton_class.remove_method(:===) }
    end

    # Returns what stands for the trusted information.
    def cover(node, trusted)
      roots = { 'facts' => node.facts.values, 'trusted' => node.trusted_data, 'parameters' => node.parameters }
      own = Repair.compilation.request.dig('node', 'parameters') || {}
      roots.keys.each { |root| roots[root] = covered([root], roots[root]) } # rubocop:disable Style/HashEachMethods -- it assigns
      roots['facts'].each { |name, fact| roots['parameters'][name] = fact unless own.key?(name) || name == 'environment' }
      node.facts.values, node.trusted_data, node.parameters = roots.values
      FACTS.values = roots['facts']
      cover_name(node)
      Masked.new(trusted, mark(0))
    end

    def use(text)
      @used.merge(text.scan(MARK).flatten.map(&:to_i)) if watching
    end

    def note_place(path)
      @places << Repair.overlay.relative(path) if path.to_s.match?(MARK)
    end

    # A text with a mark in it is as secret as the mark.
    def masked(text)
      return text.b.match?(MARK) ? Masked.new(unmasked(text), text.b) : text if text.is_a?(String) && !Repair.masked?(text)

      use(text.unwrap.to_s.b) if text.is_a?(Plain::SENSITIVE)
      text
    end

    # A template's text is not followed through Ruby code.
    def rendering
      @depth += 1
      yield.tap { |text| use(text.b) if @depth != 1 && text.is_a?(String) }
    ensure
      @depth -= 1
    end

    # The marks may stand in a file's text, and in what a class or a define was given.
    def settle(resources)
      resources.each do |resource|
        resource.parameters.each do |name, parameter|
          is_text = name == :content && %w[File Concat_fragment].include?(resource.type)
          is_plain = Repair.masked?(parameter.value) && parameter.value.is_a?(String)
          parameter.value = Repair.printed(parameter.value) if is_plain && (is_text || !resource.builtin_type?)
        end
      end
    end

    def export
      { used: @used.to_a, places: @places.to_a, definitions: @definitions }
    end

    private

    def mark(index)
      "@@masked-#{index}@@"
    end

    # Code that looks into such a text goes on as it would, and so shows what else it needs.
    def unmasked(text)
      text.b.gsub(MARK) { @values[Regexp.last_match(1).to_i].to_s.b }.force_encoding(text.encoding)
    end

    def covered(path, value)
      index = @paths.index(path)
      return Masked.new(@values[index] = value, mark(index)) if index
      return value unless value.is_a?(Hash) && @paths.any? { |other| other.first(path.size) == path }

      value.to_h { |key, item| [key, covered([*path, key], item)] }
    end

    # Puppet asks for the names only to find the node's definition.
    def cover_name(node)
      masks = self
      names = node.names
      name = Masked.new(node.name, mark(0))
      node.define_singleton_method(:name) { name }
      node.define_singleton_method(:names) { names.tap { masks.__send__(:find_definitions, environment.known_resource_types) } }
    end

    def find_definitions(known)
      found = @certnames.map { |certname| known.node(certname.downcase) || known.node('default') }
      @definitions = found.map { |definition| definition&.name.to_s }
      by_pattern = found.first&.name_is_regex?
      use(mark(0)) if by_pattern && Puppet::FileSystem.binread(found.first.file).match?(/\$\{?\d/n)
    end
  end

  def self.masked?(value)
    Masked === value # rubocop:disable Style/CaseEquality -- the value itself would answer for what it masks
  end

  def self.printed(value)
    return value unless masked?(value)

    value.masked_text.dup.force_encoding(Encoding::UTF_8)
  end

  hook(Puppet::Parser::Compiler) do
    private

    def set_node_parameters
      super.tap { Repair.compilation.masks&.watching = true }
    end
  end

  hook(Puppet::Pops::Evaluator::EvaluatorImpl) do
    def string(value, scope)
      Repair.masked?(value) ? Repair.printed(value) : super
    end

    def eval_ConcatenatedString(node, scope) # rubocop:disable Naming/MethodName
      masks = Repair.compilation&.masks
      masks ? masks.masked(super) : super
    end

    def call_function(name, arguments, node, scope, &block)
      masks = Repair.compilation&.masks
      return super unless masks && Masks::TEMPLATES.include?(name.to_s)

      begin
        outer = masks.depth
        masks.depth = 0
        masks.masked(super)
      ensure
        masks.depth = outer
      end
    end
  end

  { Puppet::Parser::TemplateWrapper => :result, Puppet::Pops::Evaluator::EppEvaluator.singleton_class => :evaluate }.each do |target, name|
    hook(target) do
      define_method(name) do |*arguments|
        masks = Repair.compilation&.masks
        masks ? masks.rendering { super(*arguments) } : super(*arguments)
      end
    end
  end
end
