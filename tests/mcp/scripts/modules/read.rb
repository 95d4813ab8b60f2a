# @param text [String]
def empty?(text, strip: false) = (strip ? text.strip : text).empty?

def empty!(_text) = ''

def file = 'not the tool for files'
