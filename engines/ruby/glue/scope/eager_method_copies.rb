# frozen_string_literal: true

module Koine
  # A class with a `method_missing` of its own never asks the top level, so it gets a copy of each method in advance.
  class EagerMethodCopies
    def initialize(scope)
      @scope = scope
      @holders = ObjectSpace::WeakMap.new
      # For each holder, the `hash` of each copy by its name. The copy itself would keep the holder alive.
      @copies = {}
      @lock = Thread::Mutex.new
    end

    def admit(holder)
      return unless own?(holder)

      @copies.select! { |id, _| @holders.key?(id) } if @copies.size > 2 * @holders.size
      @holders[holder.__id__] = holder
      renew([holder], Reflection.instance_method_names(@scope.top_level))
    end

    # Methods of these names have come or gone, at top level or in some class.
    def review(*names) = renew(@holders.values, names)

    def recall
      @holders.each_value { |holder| copies_in(holder).keys.each { take_back(holder, it) } unless holder.frozen? }
      @holders = ObjectSpace::WeakMap.new
    end

    private

    def copies_in(holder) = @copies[holder.__id__] ||= {}

    def own?(holder)
      subject = holder.singleton_class? ? holder.attached_object : holder
      !(Module === subject) || Reflection.name_of(subject).nil? || @scope.declarations.own_module?(subject)
    end

    def renew(holders, names)
      # A copy is a new method too.
      return if holders.empty? || @lock.owned?

      @lock.synchronize do
        holders.reject(&:frozen?).product(names) do |holder, name|
          take_back(holder, name)
          give(holder, name) if Reflection.defines?(@scope.top_level, name) && !Reflection.defines?(holder, name)
        end
      end
    end

    def give(holder, name)
      holder.__send__(:private, holder.define_method(name, @scope.top_level.instance_method(name)))
      copies_in(holder)[name] = Reflection.instance_method_of(holder, name).hash
    end

    def take_back(holder, name)
      copy = copies_in(holder).delete(name)
      return unless copy && holder.private_method_defined?(name, false)

      holder.remove_method(name) if Reflection.instance_method_of(holder, name).hash == copy
    end
  end
end
