# frozen_string_literal: true

module Koine
  # A proxy that is no list or map. Its owner's members come before the methods that every Ruby object has.
  class Instance < Proxy
    # Gives way on methods that a library has added to Object.
    def self.learn(*names) = give_way(names & names_of(Object))

    # JSON's generator passes its state, which is not for an owner's `to_json`, such as a data frame's.
    def to_json(*arguments, **keywords, &)
      is_generating = defined?(::JSON::State) && ::JSON::State === arguments.first
      if (!is_generating || Native.language(self) == 'ruby') && __claims__(:to_json)
        return method_missing(:to_json, *(arguments unless is_generating), **keywords, &)
      end

      __try__(:json_value) { to_s }.to_json(*arguments, **keywords)
    end

    give_way names_of(Object)

    # Such names are the owner's first, and operators only where it has no such member.
    { abs: :absolute, div: :floor_divide, to_i: :to_integer, to_f: :to_real }.each do |name, operation|
      define_method(name) do |*arguments, &block|
        next method_missing(name, *arguments, &block) if Native.has?(self, name, :member)

        __operate__(operation, name, arguments.first, false)
      end
      ruby2_keywords(name)
    end

    private

    # Libraries tell objects apart by these, so a proxy responds to them only where they work.
    def __supplies__(name)
      case name
      when :to_path then Native.role(self) == :path
      when :size, :length then !__try__(:length) { nil }.nil?
      when :exception then __try__(:lineage) { [] }.first(1).any? { Native.role(it) == :error_class }
      else false
      end
    rescue ForeignError
      false
    end

    def __lacking__(name, *arguments)
      case name
      when :to_path then __operate__(:path_text, name, nil, false)
      when :size, :length then __operate__(:length, name, nil, false)
      when :include? then __operate__(:contains, name, arguments.first, false)
      when :exception then __supplies__(name) ? Errors.thrown(self, *arguments) : super
      else super
      end
    end
  end
end
