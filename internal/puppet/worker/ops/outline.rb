# frozen_string_literal: true

module Repair
  # The tokens and the syntax tree of a manifest, as Puppet's own lexer and parser see them.
  module Outline
    Model = Puppet::Pops::Model
    # The tree has these.
    WHOLE_STRINGS = %i[STRING HEREDOC SUBLOCATE].freeze
    # The tree lacks those of these that are empty.
    STRING_PARTS = %i[DQPRE DQMID DQPOST].freeze
    LABELS = %i[name attribute_name value].freeze

    class << self
      def of(text)
        program = Puppet::Pops::Parser::Parser.new.parse_string(text).model
        { 'tokens' => tokens(text), 'nodes' => nodes(program) }
      rescue Puppet::ParseError => e
        raise BadInput.new(e.respond_to?(:basic_message) ? e.basic_message : e.message, nil, e.line)
      end

      private

      def tokens(text)
        lexer = Puppet::Pops::Parser::Lexer2.new
        lexer.lex_string(text)
        lexer.fullscan.filter_map do |kind, token|
          next if !kind || WHOLE_STRINGS.include?(kind)

          text = token[:value].scrub if STRING_PARTS.include?(kind)
          offset, length = position(token)
          { 'kind' => kind, 'offset' => offset, 'length' => length, 'text' => text }.compact
        end
      end

      # Inside a heredoc, tokens count from the start of its text.
      def position(token)
        own = [token.offset, token.length]
        token.locator.respond_to?(:to_global) ? token.locator.to_global(*own) : own
      end

      # A flat list, parents first, since JSON limits nesting and long chains nest deeply.
      def nodes(program)
        list = []
        pending = [[program.body, 'body', -1]]
        until pending.empty?
          node, role, parent = pending.pop
          next unless node.is_a?(Model::Positioned)

          pending.concat(children(node, list.size).reverse)
          list << describe(node).merge!('role' => role, 'parent' => parent)
        end
        list
      end

      def children(node, index)
        roles(node.class).flat_map do |role|
          held = node.public_send(role)
          (held.is_a?(Array) ? held : [held]).grep(Model::Positioned).map { |child| [child, role, index] }
        end
      end

      def roles(type)
        (@roles ||= {})[type] ||= type._pcore_type.attributes(true).values.reject(&:kind).map(&:name)
      end

      def describe(node)
        { 'kind' => node.class.name.split('::').last, 'offset' => node.offset, 'length' => node.length,
          'value' => label(node) }
      end

      def label(node)
        reader = LABELS.find { |name| node.respond_to?(name) }
        case (label = reader && node.public_send(reader))
        when String then label.scrub
        when Numeric, true, false then label
        end
      end
    end
  end
end

Repair::OPS['outline'] = ->(request) { Repair::Outline.of(request.fetch('text')) }
