Facter.add(:rack) do
  setcode { 'r7' }
end
