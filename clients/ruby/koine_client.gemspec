# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "koine_client"
  spec.version = "0.1.0"
  spec.summary = "Use JavaScript, Python and Ruby objects in a Koine daemon"
  spec.authors = ["The Koine authors"]
  spec.license = "MIT"
  spec.required_ruby_version = ">= 3.2"
  spec.files = Dir.glob(["LICENSE", "lib/**/*.rb", "sig/*.rbs"], base: __dir__)
end
