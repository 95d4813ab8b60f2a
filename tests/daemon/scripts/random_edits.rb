# Seeded random edits under shared.doc. Other writers race, so a place may be gone by the time it is edited.
class RandomEdits
  def initialize(seed) = @dice = Random.new(seed)

  def make(count)
    count.times.count do
      place = shared['doc']
      place = inside(place) until @dice.rand(4).zero?
      place.respond_to?(:push) ? edit_list(place) : edit_map(place)
      true
    rescue IndexError
      false
    end
  end

  private

  def pick(*items) = items.sample(random: @dice)
  def key = pick('a', 'b', :c, '~0', '-', '01')
  def inside(place) = pick(*(place.respond_to?(:push) ? place.to_a : place.values).grep(Enumerable)) || place

  def value(depth = 0)
    case depth < 2 ? @dice.rand(4) : 0
    when 2 then Array.new(@dice.rand(4)) { value(depth + 1) }
    when 3 then { key => value(depth + 1) }
    else pick(nil, true, @dice.rand(100), 1e300, :symbol, '"', Time.at(1, 5, :millisecond))
    end
  end

  def edit_list(list)
    case @dice.rand(5)
    when 0 then list << value
    when 1 then list.unshift(value, value)
    when 2 then list.delete_at(@dice.rand(3))
    when 3 then list.concat([value, value])
    else list.shift
    end
  end

  def edit_map(map)
    case @dice.rand(3)
    when 0 then map[key] = value
    when 1 then map.merge!(key => [value])
    else map.delete(key)
    end
  end
end

def edit_in_ruby(seed, count) = RandomEdits.new(seed).make(count)
