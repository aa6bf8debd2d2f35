# frozen_string_literal: true

# Where an environment keeps its modules and its main manifest.
Repair::OPS['layout'] = lambda do |request|
  Repair::Compilation.new(request).within do |compilation|
    environment = compilation.environment
    { modules: environment.modules.to_h { |found| [found.name, compilation.overlay.relative(found.path)] },
      manifest: compilation.overlay.relative(environment.manifest) }
  end
end
