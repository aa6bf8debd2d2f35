# frozen_string_literal: true

module Repair
  # A stretch of code that runs or not as a whole, with what it names. It is read off the syntax, so it need not have run.
  class Branch
    WORD = /[a-z0-9]+/.freeze

    # test is a Branch too: what the condition names, or what the loop goes through.
    attr_reader :test, :children, :reads, :keys, :literals, :templates
    # spreads is set where it takes the attributes of resources from a hash.
    attr_accessor :declares, :spreads

    def initialize(test = nil, parent = nil)
      @test = test
      @parent = parent
      @children = []
      @reads = Set.new
      @keys = Set.new
      @literals = []
      @templates = []
    end

    def nest(test)
      Branch.new(test, self).tap { |child| @children << child }
    end

    def words
      @words ||= Branch.words((@literals - [true, false]).map(&:to_s))
    end

    # Its own words, or else those of the nearest branch around it that has some.
    def nearest_words
      words.empty? && @parent ? @parent.nearest_words : words
    end

    def self.words(texts)
      texts.flat_map { |text| text.b.downcase.scan(WORD) }.to_set
    end

    # Yields itself and each branch within, with the tests around that one.
    def each(outer = [], &block)
      yield self, outer
      @children.each { |child| child.each(outer + [@test].compact, &block) }
    end
  end

  # The branches of one body of code or one template. Each language has a subclass, which knows its syntax.
  class Branches
    attr_reader :root

    def initialize(tree)
      @root = Branch.new
      @sources = {}
      @read = []
      visit(tree, @root)
    end

    # Adds to some names those of the variables that they are computed from.
    def behind(names)
      names.to_a.dup.tap { |all| all.each { |name| all.concat(@sources.fetch(name, []) - all) } }
    end

    def names
      @read.uniq
    end

    private

    def read(name, branch)
      branch.reads << name
      @read << name
    end

    def test_of(nodes)
      Branch.new.tap { |test| nodes.each { |node| visit(node, test) } }
    end

    def fork_on(nodes, bodies, branch)
      test = test_of(nodes)
      bodies.each { |body| visit(body, branch.nest(test)) }
    end

    # The block visits what the variables get their values from.
    def assign(names)
      start = @read.size
      yield
      names.each { |name| @sources[name] = @sources.fetch(name, []) | @read[start..] }
    end
  end
end
