AllCops:
  # The oldest Ruby that the vendor's Puppet 7 packages bring.
  TargetRubyVersion: 2.7
  NewCops: disable
  SuggestExtensions: false
  Exclude:
    - '.tools/**/*'
    - '**/testdata/**/*'

# Every file reopens the one module, which boot.rb describes.
Style/Documentation:
  AllowedConstants: [Repair]

# The same width as the Go code.
Layout/LineLength:
  Max: 140

# The worker mostly turns Puppet's objects into hashes, where every field counts as a branch.
Metrics/AbcSize:
  Max: 45
Metrics/CyclomaticComplexity:
  Max: 14
Metrics/PerceivedComplexity:
  Max: 14
Metrics/MethodLength:
  Max: 25
Metrics/BlockLength:
  Max: 60
Metrics/ClassLength:
  Max: 200
