# frozen_string_literal: true

module Repair
  # Finds the branches of a trace that hold some words, whether they ran or not, and tells what their names stood for.
  class BranchSearch
    # Of those that lie outside the resources that were asked about.
    MOST_ELSEWHERE = 40
    # branches has the names of body, and before them those of a template that it names.
    Found = Struct.new(:body, :branches, :branch, :outer, :words)

    def initialize(trace, words)
      @trace = trace
      @words = (words || []).to_set(&:b)
      @rendered = trace.bodies.select { |body| body.kind == :erb }.to_set { |body| [body.details[:resource], body.name] }
    end

    # The block gives a step's index.
    def rows(resources, everywhere, &index)
      near, far = @trace.bodies.partition { |body| resources.include?(body.details[:resource]) }
      found = near.flat_map { |body| within(body) }.select { |one| one.words.any? || one.branch.declares || keys(one.branch).any? }
      elsewhere = everywhere ? far.flat_map { |body| within(body, only_declaring: true) }.select { |one| one.words.any? } : []
      (found + elsewhere.max_by(MOST_ELSEWHERE) { |one| one.words.sum(&:size) }).map { |one| row(one, &index) }
    end

    private

    def branches_of(body)
      case body.kind
      when :body then body.inputs.filter_map(&:ast).map { |ast| PuppetBranches.of(ast) }
      when :erb then [body.details[:branches]]
      else [PuppetBranches.of(body.ast)]
      end
    end

    def within(body, only_declaring: false)
      return [] if only_declaring && body.kind != :body

      branches_of(body).flat_map do |branches|
        branches.root.to_enum.flat_map do |branch, outer|
          next [] if only_declaring && !(branch.declares && branch.test)

          own = Found.new(body, [branches], branch, outer, words(body, branch))
          [own, *(in_named_templates(own) unless only_declaring)]
        end
      end
    end

    def in_named_templates(naming)
      naming.branch.templates.filter_map { |function, name| named_template(naming.body, function, name) }.flat_map do |branches|
        branches.root.to_enum(:each, naming.outer + [naming.branch.test].compact).map do |branch, outer|
          Found.new(naming.body, [branches, *naming.branches], branch, outer, (branch.words & @words).to_a)
        end
      end
    end

    def named_template(body, function, name)
      path = Puppet::Parser::Files.find_template(name, Repair.compilation.environment)
      return if path.nil? || @rendered.include?([body.details[:resource], path])
      return RubyBranches.of_template(Puppet::FileSystem.read_preserve_line_endings(path)) if function == 'template'

      PuppetBranches.of(Puppet::Pops::Parser::EvaluatingParser::EvaluatingEppParser.new.parse_file(path).body.body)
    rescue Puppet::Error, SystemCallError
      nil
    end

    # A title is often a variable, so in a branch that declares something, the values of those count too.
    def words(body, branch)
      values = branch.declares ? branch.reads.filter_map { |name| @trace.value_of(bound(body, name)) } : []
      ((branch.words | Branch.words(values.flatten.grep(String))) & @words).to_a
    end

    def keys(branch)
      branch.keys | (branch.test&.keys || [])
    end

    def bound(body, name)
      @trace.binding_of(body.details[:scope], name, body.details[:table]) unless name.nil? || name.start_with?('.')
    end

    def row(found, &index)
      branch = found.branch
      origins = lambda do |names|
        found.branches.reduce(names.to_a) { |all, branches| branches.behind(all) }.filter_map { |name| index[bound(found.body, name)] }
      end
      { resource: found.body.details[:resource]&.ref, words: found.words, all_words: branch.words.size, declares: branch.declares,
        near: (branch.nearest_words & @words).to_a, spreads: branch.spreads,
        keys: keys(branch).map { |key| Plain.text(key) }, labels: Plain.value(branch.test&.literals || []),
        tests: origins[branch.test&.reads], outer: origins[found.outer.flat_map { |test| test.reads.to_a }], reads: origins[branch.reads] }
    end
  end
end
