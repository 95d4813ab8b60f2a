# frozen_string_literal: true

module Koine
  # Asks about a script's object without trusting it: it may be a BasicObject, or have its own `class` or `method`.
  module Reflection
    KERNEL = %i[class frozen? method public_method public_methods public_send respond_to? singleton_class
                instance_variables instance_variable_get instance_variable_set]
             .to_h { |name| [name, Kernel.instance_method(name)] }.freeze
    MODULE_NAME = Module.instance_method(:name)
    INSTANCE_METHOD = Module.instance_method(:instance_method)
    METHOD_DEFINED = Module.instance_method(:method_defined?)
    PRIVATE_METHOD_DEFINED = Module.instance_method(:private_method_defined?)
    LISTINGS = %i[instance_methods private_instance_methods].map { Module.instance_method(it) }.freeze
    CONSTANT_NAME = /\A[[:upper:]][[:word:]]*\z/

    module_function

    def class_of(object) = KERNEL[:class].bind_call(object)
    def singleton_of(object) = KERNEL[:singleton_class].bind_call(object)
    def name_of(mod) = MODULE_NAME.bind_call(mod)
    def type_of(object) = nearest_name(class_of(object))
    def nearest_name(type) = name_of(type) || nearest_name(type.superclass)
    def sealed?(object) = KERNEL[:frozen?].bind_call(object)
    def answers?(object, name) = KERNEL[:respond_to?].bind_call(object, name)
    def invoke(object, ...) = KERNEL[:public_send].bind_call(object, ...)
    def any_method_of(object, name) = KERNEL[:method].bind_call(object, name)
    def method_of(object, name) = (KERNEL[:public_method].bind_call(object, name) if answers?(object, name))
    def method_names_of(object) = KERNEL[:public_methods].bind_call(object)
    def instance_method_of(mod, name) = INSTANCE_METHOD.bind_call(mod, name)
    def instance_method_names(mod, inherit: true) = LISTINGS.flat_map { it.bind_call(mod, inherit) }
    def integer(value) = Integer.try_convert(value) || raise(TypeError, "#{type_of(value)} is no Integer")
    def or_nil(found) = (found unless MISSING.equal?(found))
    def constant_name?(name) = CONSTANT_NAME.match?(name)

    # Whether `mod` has an instance method of that name, whatever its visibility.
    def defines?(mod, name, inherit: true)
      METHOD_DEFINED.bind_call(mod, name, inherit) || PRIVATE_METHOD_DEFINED.bind_call(mod, name, inherit)
    end

    # What an object holds directly.
    def parts_of(object)
      held = KERNEL[:instance_variables].bind_call(object).map { KERNEL[:instance_variable_get].bind_call(object, it) }
      case object
      when Array, Set, Struct then held.concat(object.to_a)
      when Hash then held.concat(object.keys, object.values)
      when Data then held.concat(object.to_h.values)
      else held
      end
    end
  end
end
