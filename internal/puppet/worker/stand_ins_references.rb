# frozen_string_literal: true

require 'puppet/parser/compiler/catalog_validator/relationship_validator'
require 'puppet/parser/relationship'

# A collection that only the server has may declare resources that the code refers to. Such a reference is left out, and noted.
module Repair
  def self.declared_elsewhere?(catalog, reference, use)
    return false if !stand_ins.collection? || catalog.resource(reference)

    stand_ins.add('resource', "#{reference} (#{use})").steers = true
  end

  hook(Puppet::Parser::Compiler::CatalogValidator::RelationshipValidator) do
    def validate
      return super unless Repair.stand_ins.collection?

      catalog.resources.grep(Puppet::Parser::Resource).reject(&:virtual?).each do |resource|
        resource.parameters.slice(:before, :require, :notify, :subscribe).each do |name, parameter|
          references = [parameter.value].flatten - [nil, :undef]
          kept = references.reject { |reference| Repair.declared_elsewhere?(catalog, reference.to_s, "#{name} of #{resource.ref}") }
          parameter.value = kept if kept.size < references.size
        end
      end
      super
    end
  end

  hook(Puppet::Parser::Relationship) do
    def mk_relationship(source, target, catalog)
      return super unless Repair.stand_ins.collection?

      ends = [source, target].map { |side| Puppet::Resource.new(*canonical_ref(side)).ref }
      super if ends.none? { |reference| Repair.declared_elsewhere?(catalog, reference, "#{ends.first} #{param_name} #{ends.last}") }
    end
  end
end
